"""A small xlsx file, whose second sheet is a payoff table."""

import zipfile

STYLES = """<styleSheet><numFmts><numFmt numFmtId="164" formatCode="dd\\.mm\\.yyyy hh:mm"/>
<numFmt numFmtId="165" formatCode="[Red]0 &quot;days&quot;"/></numFmts>
<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs>
</styleSheet>"""
NOTES = '<row r="1"><c t="inlineStr"><is><t>Notes</t></is></c></row>'


def workbook(
    path, payoff="<v>1.234</v>", padding="", prolog="", first=NOTES, options="", has_strings=True
):
    sheets = {
        "first": first,
        "second": '<row r="3"><c r="C3" t="s"><v>0</v></c><c r="D3" t="s"><v>1</v></c></row>'
        '<row r="4"><c r="B4" t="s"><v>2</v></c><c r="C4"><v>1</v></c><c r="D4"><v>3</v></c></row>'
        '<row r="6"><c r="B6" t="str"><v>go, "now"</v></c>'
        f'<c r="C6"><f>A1</f>{payoff}</c><c><v>2</v></c></row>',
    }
    strings = "<si><t>good</t></si><si><r><t>b</t></r><r><t>ad</t></r></si><si><t>prior</t></si>"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr(
            "xl/workbook.xml", f"<workbook><sheets>{listed}</sheets>{options}</workbook>"
        )
        links = "".join(f'<Relationship Id="{name}" Target="{name}.xml"/>' for name in sheets)
        links += '<Relationship Id="s" Type="x/sharedStrings" Target="/xl/strings.xml"/>'
        links += '<Relationship Id="t" Type="x/styles" Target="styles.xml"/>'
        archive.writestr("xl/styles.xml", STYLES)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        if has_strings:
            archive.writestr("xl/strings.xml", f"<sst>{strings}</sst>{padding}")
        for name, rows in sheets.items():
            archive.writestr(
                f"xl/{name}.xml", f"{prolog}<worksheet><sheetData>{rows}</sheetData></worksheet>"
            )
    return path
