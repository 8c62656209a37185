"""KML and KMZ, for Google Earth and ATAK."""

import html
import io
import zipfile
from xml.etree.ElementTree import Element, SubElement

from barnowl_ground.exports.features import Feature, by_folder, unplaced_notice
from barnowl_ground.exports.handover import Handover
from barnowl_ground.xml_elements import add_texts, to_document


def to_kml(handover: Handover) -> bytes:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = add_texts(
        SubElement(root, "Document"), name=handover.title, description=unplaced_notice(handover.contacts)
    )
    folders = by_folder(handover)
    for colour in sorted({feature.colour for members in folders.values() for feature in members}):
        _style(document, colour)
    for name, members in folders.items():
        folder = add_texts(SubElement(document, "Folder"), name=name)
        for feature in members:
            _placemark(folder, feature)
    return to_document(root)


def to_kmz(handover: Handover) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as kmz:
        kmz.writestr("doc.kml", to_kml(handover))
    return archive.getvalue()


def _style(document: Element, colour: str) -> None:
    blue_green_red = bytes.fromhex(colour[1:])[::-1].hex()
    style = SubElement(document, "Style", id=f"colour-{colour[1:]}")
    add_texts(SubElement(style, "IconStyle"), color=f"ff{blue_green_red}")
    add_texts(SubElement(style, "LineStyle"), color=f"ff{blue_green_red}", width="2")
    add_texts(SubElement(style, "PolyStyle"), color=f"28{blue_green_red}")


def _placemark(folder: Element, feature: Feature) -> None:
    # An XML id cannot start with a digit. Viewers show a description as HTML, so it is escaped for that too.
    placemark = SubElement(folder, "Placemark", id=f"id-{feature.id}")
    description = html.escape(feature.description, quote=False).replace("\n", "<br/>\n")
    add_texts(placemark, name=feature.title, description=description, styleUrl=f"#colour-{feature.colour[1:]}")
    geometry = SubElement(placemark, feature.shape)
    if feature.shape == "LineString":
        add_texts(geometry, tessellate="1")
    for index, part in enumerate(feature.lon_lat()):
        holder = geometry
        if feature.shape == "Polygon":
            holder = SubElement(SubElement(geometry, "innerBoundaryIs" if index else "outerBoundaryIs"), "LinearRing")
        SubElement(holder, "coordinates").text = " ".join([f"{lon:.7f},{lat:.7f}" for lon, lat in part])
