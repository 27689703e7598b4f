"""A model's configuration files, in a folder or on the Hugging Face Hub."""

import os
import warnings
from http import HTTPStatus
from pathlib import Path
from typing import Any

from minddata.core.names import without_secrets
from minddata.recipes import files
from minddata.recipes.names import errors_at


class ModelFiles:
    def __init__(self, model: str | os.PathLike[str], revision: str | None) -> None:
        self.model, self.revision = os.fspath(model), revision
        path = Path(model).expanduser()
        self.folder = path if self.model and path.is_dir() else None
        self._missing: dict[str, Exception] = {}
        self._assumed_missing: list[str] = []
        self._hint = "" if "/" in self.model else " (an ID looks like owner/name, such as microsoft/resnet-50)"
        if path.is_file():
            raise ValueError("this is a file. Give the folder that holds the model's configuration")
        if not self.folder and (not isinstance(model, str) or not model[:1].isalnum() or model.count("/") > 1):
            raise ValueError("there is no such folder, and it is not a model's ID such as microsoft/resnet-50")

    def read(self, name: str) -> dict[str, Any]:
        """The file's fields, or {} if there is no such file."""
        path = self.folder / name if self.folder else self._download(name)
        if path is None or not path.exists():
            return {}
        if self._assumed_missing:
            warnings.warn(
                f"{self.model}: using {name}, because the cache lacks {' and '.join(self._assumed_missing)} and "
                "HF_HUB_OFFLINE is set. To be sure that the model has no such file, load it once online.",
                stacklevel=1,
            )
            self._assumed_missing.clear()
        with errors_at(name):
            fields = files.read(path)
            if not isinstance(fields, dict):
                raise ValueError("it is not a mapping")
        return fields

    def nothing_found(self) -> Exception:
        if error := self._missing.get("config.json"):
            return self._unavailable("its configuration", error)
        return ValueError("found no preprocessor_config.json, and no config.json of a timm model")

    def _download(self, name: str) -> Path | None:
        try:
            from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache
        except ImportError:
            raise ImportError(
                f'{self.model}{self._hint} is not a folder, and to download a model takes: pip install "minddata[hub]"'
            ) from None
        cause = None
        try:
            return Path(hf_hub_download(self.model, name, revision=self.revision))
        except errors.LocalEntryNotFoundError as error:  # The Hub gave no answer, and the cache has no copy.
            is_noted = try_to_load_from_cache(self.model, name, revision=self.revision) is not None
            is_known_missing = is_noted or _is_not_found(error.__cause__)
            if not (is_known_missing or constants.HF_HUB_OFFLINE):
                cause = f"{error.__cause__ or error}\nTry again, or set HF_HUB_OFFLINE=1 to go by the cached files."
            elif not is_known_missing:
                self._assumed_missing.append(name)
            self._missing[name] = error
        except errors.EntryNotFoundError as error:
            self._missing[name] = error
        except Exception as error:
            cause = str(error)
        if cause is not None:  # The client's error may show a signed URL, so it is not chained to ours.
            raise self._unavailable(name, cause)
        return None

    def _unavailable(self, what: str, cause: object) -> OSError:
        message = f"{self.model}{self._hint}: cannot get {what} from the Hugging Face Hub: {cause}"
        return OSError(without_secrets(message))


def _is_not_found(error: BaseException | None) -> bool:
    """A mirror's 404 lacks the Hub's own error header, and so the client takes it for no answer."""
    return getattr(getattr(error, "response", None), "status_code", None) == HTTPStatus.NOT_FOUND
