"""Reading what an object shows in a notebook."""

import base64
import io
from html.parser import HTMLParser

import numpy as np
from PIL import Image

MARKUP = "<b onclick='x'>&amp;"
OUR_TAGS = {"div", "span", "strong", "img", "table", "thead", "tbody", "tr", "th", "td"}


class Shown(HTMLParser):
    def __init__(self, value):
        super().__init__()
        self.tags, self.texts, self.pictures = set(), [], []
        self.feed(value._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            png = base64.b64decode(dict(attributes)["src"].removeprefix("data:image/png;base64,"))
            self.pictures.append(np.array(Image.open(io.BytesIO(png))))

    def handle_data(self, data):
        self.texts.append(data)
