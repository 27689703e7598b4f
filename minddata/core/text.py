"""Bytes to text, for every file that a user or another tool wrote."""


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """The text in `data`, without a byte order mark. The encoding is never guessed.

    A reader that has an `encoding=` argument passes it here, so that the error can suggest that argument. The error
    is a `ValueError`, to which the caller adds the file's name.
    """
    try:
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        cause = f"byte {error.start} is not {(encoding or 'utf-8').removesuffix('-sig').upper()} text"
        other_way = ', or name its encoding, such as encoding="cp1252"' if encoding else ""
        raise ValueError(f"{cause}. Save the file as UTF-8{other_way}") from None
