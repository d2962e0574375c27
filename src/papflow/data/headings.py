"""What a sheet's headings mean. Case, accents, spaces and punctuation don't count."""

import re
import unicodedata

_PERSON = "(patient(e|en|in)?|paciente|paziente|pat|pt|subject|participant|donor|woman|person)s?"
_NUMBER = "(id|no|nr|num|number|nummer|code|identifier|ref|uid)"
_MICRONS = "(microns?|micromet(er|re)s?|[uμ]m)"
# A sheet may name its patients in several columns. The first of these that it has is used.
PATIENT_ID = f"{_PERSON}{_NUMBER}?|{_NUMBER}{_PERSON}|pid|mrn|medicalrecord{_NUMBER}?"
PATIENT_ID += "|(nhs|hospital|chart)(no|number)"
PATIENT_NAME = f"{_PERSON}(full)?name|(full)?name(of)?{_PERSON}"
CASE = f"(case|accession)({_NUMBER}|name)?"
COLUMNS = {
    "image": ["path|file|filename|filepath|imagename|imagefile|imagepath|imagefilename"],
    "label": ["class|diagnosis|category|bethesdasystem"],
    "patient": [PATIENT_ID, PATIENT_NAME, CASE],
    "slide": [f"slide{_NUMBER}", "slidename"],
    "site": ["siteid|lab|laboratory|centre|center|hospital"],
    "mask": ["maskpath|maskfile"],
    "mpp": [f"{_MICRONS}(per)?(pixel|px)", f"pixel(size|width)(in)?{_MICRONS}?"],
    "x": ["nucleusx|xpx|(centroid|cent(er|re))x(px)?|xcent(er|re)"],
    "y": ["nucleusy|ypx|(centroid|cent(er|re))y(px)?|ycent(er|re)"],
    "split": ["set|subset|partition|test"],
}
_PERSONAL = f"{_PERSON}.*({_NUMBER}|name|initials|label|index|file)"
_PERSONAL += "|(.*(first|last|sur|fore|family|given|full))?name"
_PERSONAL += "|.*(birth|geburt|naissance|nacimiento).*|dob"
# What these describe is no person: as in "Notes", "Field no", "HPV type" and "Scan date". A "Unit"
# is harmless too, but a "Unit no" is a hospital's word for a patient id.
_HARMLESS = (
    "(stain(ing)?|scanner|camera|microscope|field|tile|cell|image|row|fold|batch|class|position|"
    f"reader|reviewer|screener|annotator|observer|(cyto)?(patho)?logist)s?({_NUMBER}|name)?$|"
    "(ignore|note|comment|remark|description|magnification|objective|zoom|file(name)?|width|height|"
    "size|area|date|time|year|age|sex|hpv|menopaus(e|al)|confidence|score|probability|quality|"
    "grade|label|diagnosis|result|predicted|status|reason|unit|type|method|preparation|source|"
    "format|extension|^ext|edby|index|doi|url|px)s?$"
)


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", heading).casefold())


def matches(header: list[str], column: str) -> list[int]:
    """The places of the headings that fit best. `header` is made plain already."""
    for pattern in (column, *COLUMNS[column]):
        if found := [i for i, text in enumerate(header) if re.fullmatch(pattern, text)]:
            return found
    return []


def means(pattern: str, heading: str) -> bool:
    return bool(re.fullmatch(pattern, plain(heading)))


def is_personal(heading: str) -> bool:
    """One patient has one value of it."""
    return means(f"{PATIENT_ID}|{PATIENT_NAME}|{_PERSONAL}", heading)


def is_harmless(heading: str) -> bool:
    return not is_personal(heading) and bool(re.search(_HARMLESS, plain(heading)))
