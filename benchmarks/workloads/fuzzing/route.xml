<?xml version="1.0"?><route xmlns:m="urn:map" name="coast"><m:leg to="Aber" km="12.5"/><leg>caf&#233; &amp; <![CDATA[hill]]></leg><!-- end --></route>
