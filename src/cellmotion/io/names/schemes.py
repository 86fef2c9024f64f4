"""How exporters name their files. A new exporter is one entry here."""

import re
from dataclasses import dataclass

from cellmotion.core.errors import InputError
from cellmotion.io.names.moments import MOMENT


@dataclass(frozen=True)
class Scheme:
    """`regex` is searched for in a file's name, less its suffix. What lies outside the match is read as any name.

    Its groups are `well` (or `row` and `column`), `field`, `time` (a count, a clock time or a duration), `plane`,
    `channel`, `name` (tells movies apart) and `copy` (marks a thumbnail or an overlay). `field_2` is more of `field`.
    """

    name: str
    example: str
    regex: str


_WELL = r"(?<![A-Za-z\d])(?P<well>[A-Z]{1,2}\d\d?)"
_UUID = r"[\dA-Fa-f]{8}(?:-[\dA-Fa-f]{4}){3}-[\dA-Fa-f]{12}"

SCHEMES = (
    Scheme(
        "Operetta or Opera Phenix",
        "r02c03f01p01-ch1sk1fk1fl1",
        r"r(?P<row>\d+)c(?P<column>\d+)f(?P<field>\d+)(?:p(?P<plane>\d+))?(?:rc\d+)?-ch(?P<channel>\d+)"
        r"(?:(?:sk|t)(?P<time>\d+))?(?:fk\d+fl\d+)?",
    ),
    Scheme(
        "Opera or Columbus",
        "002003-1-001001001",
        r"^(?P<row>\d{3})(?P<column>\d{3})-(?P<field>\d+)-(?P<time>\d{3})(?P<plane>\d{3})(?P<channel>\d{3})$",
    ),
    Scheme(
        "Incucyte",
        "VID12_C2_1_00d00h50m",
        rf"{_WELL}_(?P<field>\d+)_(?P<time>\d+d\d\dh\d\dm|\d{{4}}y\d\dm\d\dd_\d\dh\d\dm)",
    ),
    Scheme(
        "ImageXpress",
        "plate_B03_s1_w2",
        rf"(?<![A-Za-z\d])(?P<well>[A-Z]\d\d)(?=_[sw]\d|_[Tt]humb|{_UUID})(?:_s(?P<field>\d+?))?(?:_w(?P<channel>\d))?"
        rf"(?:_z(?P<plane>\d+))?(?:_t(?P<time>\d+))?(?P<copy>_[Tt]humb)?(?:{_UUID})?$",
    ),
    Scheme(
        "Cytation or Lionheart",
        "B3_02_1_1Z0_Bright Field_001",
        rf"{_WELL}(?P<name>(?:ROI\d+)?_-?\d\d?)_(?P<channel>\d+)_(?P<field>\d+)(?:Z(?P<plane>\d+))?"
        r"_(?P<channel_2>[A-Za-z].*)_(?P<time>\d{3,})$",
    ),
    Scheme(
        "Yokogawa CellVoyager",
        "plate_B03_T0001F001L01A01Z01C01",
        rf"{_WELL}_T(?P<time>\d+)F(?P<field>\d+)(?P<name>L\d+)A\d+Z(?P<plane>\d+)C(?P<channel>\d+)$",
    ),
    Scheme(
        "Yokogawa CQ1",
        "W0015F0001T0001Z001C1",
        r"(?P<well>W\d+)F(?P<field>\d+)T(?P<time>\d+)Z(?P<plane>\d+)C(?P<channel>\d+)$",
    ),
    Scheme(
        "EVOS",
        "scan_Plate_R_p00_z00_0_B03f00d0",
        r"_p(?P<time>\d+)(?:_z(?P<plane>\d+))?(?:_z?(?P<plane_2>\d+))?_(?P<well>[A-Z]\d\d)f(?P<field>\d+)"
        r"d(?P<channel>\d+)$",
    ),
    Scheme(
        "Cellomics",
        "scan_i3t001B03f00d0",
        r"(?:i3t(?P<time>\d+))?(?P<well>[A-Z]\d\d)f(?P<field>\d+)d(?P<channel>\d+)$",
    ),
    Scheme(
        "IN Cell",
        "B - 03(fld 1 wv DAPI - DAPI z 2 time 3 - 600000 ms)",
        r"(?P<row>[A-Z]) ?- ?(?P<column>\d+)\((?=fld|wv|time|z )(?:fld (?P<field>\d+) ?)?(?:wv (?P<channel>.+?) ?)?"
        r"(?:z (?P<plane>\d+) ?)?(?:-? ?time (?P<time>\d+)(?: - (?P<time_2>\d+ ms))?)?\)$",
    ),
    Scheme(
        "ScanR",
        "B3--W00015--P00001--Z00000--T00000--DAPI",
        r"(?:(?P<well>[A-Z]\d+)--W\d+|--(?P<well_2>W\d+))--P(?P<field>\d+)--Z(?P<plane>\d+)--T(?P<time>\d+)"
        r"--(?P<channel>.+)$",
    ),
    Scheme(
        "Keyence",
        "cells_T0001_XY01_Z001_CH1",
        r"(?:_T(?P<time>\d+))?(?:_(?P<field>XY\d+)|_(?P<well>W\d+)_P(?P<field_2>\d+))?(?:_T(?P<time_2>\d+))?"
        r"(?:_Z(?P<plane>\d+))?_(?:CH(?P<channel>\d|F)|(?P<copy>Overlay))$",
    ),
    Scheme(
        "MetaMorph",
        "cells_w1DAPI_s2_t3",
        r"_w(?P<channel>\d)(?P<channel_2>(?!_s\d|_t\d|_thumb).+?)?(?P<copy>_thumb)?(?=_[st]\d)(?:_(?P<name>s\d+))?"
        r"(?:_t(?P<time>\d+))?$",
    ),
    Scheme(
        "Micro-Manager 1.4",
        "img_000000002_GFP_008",
        r"^img_(?P<time>\d{9})_(?P<channel>.*)_(?P<plane>\d{3})$",
    ),
    Scheme(
        "Micro-Manager 2",
        "img_channel000_position001_time000000002_z008",
        r"^img_channel(?P<channel>\d+)_(?P<name>position\d+)_time(?P<time>\d+)_z(?P<plane>\d+)$",
    ),
    Scheme(
        "Leica matrix screener",
        "image--L0002--S00--U02--V01--J08--E00--O00--X00--Y00--T0002--Z00--C00",
        r"--L\d+--(?P<name>S\d+--U\d+--V\d+--J\d+)--E\d+--O\d+--(?P<name_2>X\d+--Y\d+)--T(?P<time>\d+)"
        r"--Z(?P<plane>\d+)--C(?P<channel>\d+)",
    ),
    Scheme(
        "Leica LAS X",
        "cells_Position001_t002_z03_ch00",
        r"(?:_|--)t(?P<time>\d+)(?:(?:_|--)(?P<name>s\d+|Stage\d+))?(?:(?:_z|--Z)(?P<plane>\d+))?(?:_RAW)?"
        r"(?:_ch|--C)(?P<channel>\d+)(?:_SV)?$",
    ),
    Scheme(
        "Olympus",
        "s_C001Z003T002",
        r"_C(?P<channel>\d{3})(?=_?[ZT]\d)(?:_?Z(?P<plane>\d+))?(?:_?T(?P<time>\d+))?$",
    ),
    Scheme(
        "ZEN",
        "cells_s2t003z04c1m1_ORG",
        r"_(?:b\d+)?(?P<name>s\d+)?t(?P<time>\d+)(?=[zcm]\d|_ORG)(?:z(?P<plane>\d+))?"
        r"(?:c(?P<channel>\d+)(?P<copy>(?:[-+]\d+)+)?)?(?:x\d+-\d+y\d+-\d+)?(?P<name_2>m\d+)?(?:_ORG)?$",
    ),
    Scheme(
        "Nikon NIS-Elements",
        "cellst003xy02z4c1",
        r"(?i)t(?P<time>\d+)(?P<name>xy\d+)(?:z(?P<plane>\d+))?(?:c(?P<channel>\d+))?$",
    ),
    Scheme("Cell Tracking Challenge", "man_track003", r"^(?P<name>mask|man_track|man_seg)(?P<time>\d{3,})$"),
    Scheme("frames of a video", "scene00003", r"^(?P<name>scene)(?P<time>\d{5,})$"),
)

_FIELDS = {
    "time": rf"{MOMENT}|\d+(?:\.\d+)?",
    "plane": r"-?\d+(?:\.\d+)?",
    "well": r"[A-Za-z]{1,2}\d+|[^/]+?",
    "row": r"[A-Za-z]|\d+",
    "column": r"\d+",
}
_OTHER_WORDS = {"t": "time", "frame": "time", "z": "plane", "c": "channel", "site": "field", "col": "column"}


def scheme_of_pattern(pattern: str) -> Scheme:
    """From a user's pattern, which is matched against the end of a file's path."""
    regex = ""
    for k, part in enumerate(re.split(r"(\{\w*\}|\*)", pattern.replace("\\", "/"))):
        if part == "*":
            regex += "[^/]*?"
        elif k % 2:
            word = _OTHER_WORDS.get(part[1:-1].lower(), part[1:-1].lower())
            role = word if word in (*_FIELDS, "field", "channel") else "name"
            regex += f"(?P<{role}_{k}>{_FIELDS.get(role, '[^/]+?')})"
        elif set(part) & set("{}"):
            raise InputError(f"`pattern` cannot be '{pattern}'. Put one word in each pair of braces, as in {{time}}.")
        else:
            regex += f"(?i:{re.escape(part)})"
    return Scheme("`pattern`", pattern, rf"(?<![^/]){regex}(?:\.\w+)?$")
