"""Pictures as data addresses, so that a page needs no other file."""

import base64
import io

from PIL import Image

from papflow.io.arrays import Pixels


def address(kind: str, data: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def picture(image: Pixels, quality: int = 88) -> str:
    Image.fromarray(image).save(data := io.BytesIO(), "JPEG", quality=quality)
    return address("jpeg", data)
