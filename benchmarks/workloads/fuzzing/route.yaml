route: coast
legs:
  - &first {to: Aber, km: 12.5}
  - to: "Tywyn\n"
    tags: [hill, 'cafe', ~]
  - *first
note: |
  two
  lines
