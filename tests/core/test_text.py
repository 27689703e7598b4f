import pytest

from minddata.core.text import decode_text


@pytest.mark.parametrize(("written", "named"), [("utf-8", None), ("utf-8-sig", None), ("utf-16", "utf-16")])
def test_text_comes_without_its_byte_order_mark(written, named):
    assert decode_text("größer".encode(written), named) == "größer"


@pytest.mark.parametrize(("written", "byte"), [("cp1252", 2), ("utf-16", 0)])
def test_another_encoding_is_never_guessed(written, byte):
    with pytest.raises(ValueError, match=rf"^byte {byte} is not UTF-8 text\. Save the file as UTF-8$"):
        decode_text("größer".encode(written))
    with pytest.raises(ValueError, match="Save the file as UTF-8, or name its encoding"):
        decode_text("größer".encode(written), "utf-8")
