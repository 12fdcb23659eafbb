# Added to the built-in rules.
blocklist:
  senders: ["@bulk-offers.example"]
rules:
  - name: DEMO_BANNER_OFFER
    description: Offers a banner exchange
    phrase: banner exchange
    score: 3
