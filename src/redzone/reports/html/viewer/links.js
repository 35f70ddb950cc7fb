// Which findings a link names. It may have been made for another report; links.py has its parts.

function findingsLinkedBy(link) {
  const [fingerprint, statement, place] = link.split(".");
  const alike = data.findings.filter((finding) => {
    const own = finding.link.split(".");
    return own[0] === fingerprint && (!statement || !own[1] || own[1] === statement);
  });
  const exact = alike.filter((finding) => finding.link.split(".")[2] === place);
  return exact.length ? exact : alike;
}

/** Those that an address names, or nothing if it names none. A bare number is a position. */
function findingsAt(values) {
  if (values.get("finding")) return findingsLinkedBy(values.get("finding"));
  const position = location.hash.match(/^#(\d+)$/)?.[1];
  return position && data.findings.filter(({ number }) => number === Number(position));
}
