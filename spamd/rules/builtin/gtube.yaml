rules:
  - name: GTUBE
    description: The standard test string for spam filters.
    phrase: XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X
    score: 1000
    examples:
      match: XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X
      no_match: Send the GTUBE string to test your filter.
