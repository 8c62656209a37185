"""Building XML in which users' text stays text."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def add_texts(parent: Element, **texts: str) -> Element:
    """One child for each text that is not empty. A control character pasted into a note would make the whole file
    unreadable, so each becomes a blank."""
    for tag, text in texts.items():
        if text:
            SubElement(parent, tag).text = _NOT_IN_XML.sub(" ", text)
    return parent


def to_document(root: Element) -> bytes:
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode").encode()
