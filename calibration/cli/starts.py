"""--start: a number, a name, or a state."""

from typing import Any

START_HELP = (
    "lambda_0 or m_0; monochrome, empty or balanced; colour counts such as 50,30,20; "
    "or components as size:count,size:count."
)


def parsed_start(text: str) -> Any:
    if text.strip().isalpha():
        return text
    cells = text.strip("[](){} ").split(",")
    try:
        if ":" in text:
            return [[float(number) for number in cell.split(":")] for cell in cells]
        return [float(cell) for cell in cells] if "," in text else float(text)
    except ValueError:
        raise ValueError(f"--start must be {START_HELP} Got {text!r}") from None
