"""From the bytes of CSV or JSON to records, for a whole file and for a live input alike.

`reader.TextReader` is the way in. It decodes (`encoding`), finds the format and the header
(`layout`), and has blocks of whole lines parsed (`delimited`, `json_lines`).
"""
