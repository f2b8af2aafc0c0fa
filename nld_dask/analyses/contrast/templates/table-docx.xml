{# The three parts of the smallest Word file. #}
{% set schemas = "http://schemas.openxmlformats.org" %}
<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{% if part == "[Content_Types].xml" %}
<Types xmlns="{{ schemas }}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Override PartName="/word/document.xml" ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>
{% elif part == "_rels/.rels" %}
<Relationships xmlns="{{ schemas }}/package/2006/relationships"><Relationship Id="rId1" Type="{{ schemas }}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>
{% else %}
<w:document xmlns:w="{{ schemas }}/wordprocessingml/2006/main"><w:body>
<w:p><w:r><w:t>{{ paper.caption }}</w:t></w:r></w:p>
<w:tbl><w:tblPr><w:tblW w:w="5000" w:type="pct"/><w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/></w:tblBorders></w:tblPr>
<w:tblGrid>{% for _ in paper.is_number %}<w:gridCol w:w="{{ 2600 if loop.first else 950 }}"/>{% endfor %}</w:tblGrid>
{% for row in paper.table %}{% set is_header = loop.first %}<w:tr>{% for cell in row %}
<w:tc>{% if is_header %}<w:tcPr><w:tcBorders><w:bottom w:val="single" w:sz="4"/></w:tcBorders></w:tcPr>{% endif %}<w:p><w:pPr><w:jc w:val="{{ "right" if paper.is_number[loop.index0] else "left" }}"/></w:pPr><w:r><w:rPr>{% if is_header %}<w:b/>{% endif %}<w:sz w:val="18"/></w:rPr><w:t>{{ cell }}</w:t></w:r></w:p></w:tc>
{% endfor %}</w:tr>{% endfor %}
</w:tbl><w:p/></w:body></w:document>
{% endif %}
