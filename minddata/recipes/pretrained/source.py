"""A model's configuration files, in a folder or on the Hugging Face Hub."""

import os
from pathlib import Path
from typing import Any

from minddata.recipes import files
from minddata.recipes.names import place


class Source:
    def __init__(self, model: str | os.PathLike[str], revision: str | None) -> None:
        self.model, self.revision = os.fspath(model), revision
        path = Path(model).expanduser()
        self.folder = path if self.model and path.is_dir() else None
        self._missing: dict[str, Exception] = {}
        self._hint = "" if "/" in self.model else " (an ID looks like owner/name, such as microsoft/resnet-50)"
        if path.is_file():
            raise ValueError("this is a file. Give the folder that holds the model's configuration")
        if not self.folder and (not isinstance(model, str) or not model[:1].isalnum() or model.count("/") > 1):
            raise ValueError("there is no such folder, and it is not a model's ID such as microsoft/resnet-50")

    def read(self, name: str) -> dict[str, Any]:
        """The file's fields: none if there is no such file."""
        path = self.folder / name if self.folder else self._download(name)
        if path is None or not path.exists():
            return {}
        with place(name):
            fields = files.read(path)
            if not isinstance(fields, dict):
                raise ValueError("it is not a mapping")
        return fields

    def nothing_found(self) -> Exception:
        if error := self._missing.get("config.json"):
            return OSError(f"{self.model}{self._hint}: cannot get its configuration from the Hugging Face Hub: {error}")
        return ValueError("found no preprocessor_config.json, and no config.json of a timm model")

    def _download(self, name: str) -> Path | None:
        try:
            from huggingface_hub import errors, hf_hub_download
        except ImportError:
            raise ImportError(
                f'{self.model}{self._hint} is not a folder, and to download a model takes: pip install "minddata[hub]"'
            ) from None
        try:
            return Path(hf_hub_download(self.model, name, revision=self.revision))
        except errors.EntryNotFoundError as error:  # Also what a file that is not cached gives when offline.
            self._missing[name] = error
            return None
        except Exception as error:
            raise OSError(f"{self.model}{self._hint}: cannot get {name} from the Hugging Face Hub: {error}") from error
