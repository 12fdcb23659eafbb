# Who the message says it is from. A `score` in these files is the starting point for the fit in scores.yaml.
rules:
  - name: BRAND_AS_NAME
    description: The sender's name is a well-known brand's, but the address is unrelated to it.
    trait: name_is_brand
    score: 3.2
    examples:
      match: [{from: PayPal Support <a@example.com>}, {from: N e t f l i x <a@gmail.com>}]
      no_match: [{from: PayPal <a@mail.paypal-news.de>}, {from: Chase Miller <a@example.com>}]

  - name: BRAND_IN_NAME
    description: The sender's name includes a well-known brand, but the address fits no part of the name.
    trait: name_mentions_brand
    score: 2
    examples:
      match: {from: Lidl Herbstaktion <a@example.com>}
      no_match: {from: Brightdesk Microsoft licensing <a@brightdesk.example>}

  - name: BRAND_IN_SUBJECT
    description: A lure's subject or copyright line claims a brand, and the sender is neither that brand nor who it says.
    all: [{rule: _LURE}, {trait: [subject_mentions_brand, footer_claims_brand]}, {rule: _STRANGER}]
    not: {rule: [BRAND_AS_NAME, BRAND_IN_NAME]}
    score: 1.8
    examples:
      match: {from: Billing <a@example.com>, subject: "Netflix: your payment failed"}
      no_match: {from: Felt Shop <a@felt.example>, subject: Your PayPal payment failed}

  - name: BRAND_LINKS_ELSEWHERE
    description: The sender appears to be a well-known brand, but none of the links leads there.
    trait: brand_links_elsewhere
    score: 2.2
    examples:
      match: {from: Netflix <a@netflix.com>, body: "https://pay.example.net/"}
      no_match: {from: Netflix <a@netflix.com>, body: "https://u1.ct.sendgrid.net/"}

  - name: LOOK_ALIKE_DOMAIN
    description: The sender's domain or a lure's link imitates a brand's domain.
    any: [{trait: sender_imitates_brand}, {rule: _LURE, trait: link_imitates_brand}]
    score: 2.5
    examples:
      match: [{from: a@paypa1.example}, {body: "Verify your account at https://paypal.com.example.net/"}]
      no_match: {from: a@paypal.com.au}

  - name: NAME_SHOWS_OTHER_ADDRESS
    description: The sender's name is made to look like an address at another organisation.
    in: from_name
    regex: '@'
    trait: name_shows_other_address
    score: 1.5
    examples:
      match: boss@bank.example
      no_match: sender@example.com

  - name: NAME_IS_BAIT
    description: The sender's name is an alarm or a slogan.
    in: from_name
    any:
      - phrase: [congratulations, congrats, you won, winner, urgent, final notice, last chance, payment declined,
          payment failed, action required, breaking news, free spins, glückwunsch, gewinner, gefeliciteerd,
          félicitations, parabéns, felicidades, urgente, aviso importante]
      - regex: ['[!?]{2}|[⚠❗‼🚨🔞🎁💰💋🔥✅✔🔔📦💲]', '^[*_#=~]|[a-z]_+[a-z]+_+[a-z]|(?-i:[A-Za-z]_[A-Z])|\*\*']
    trait: has_html
    rule: _STRANGER
    score: 1.8
    examples:
      match: {from: Cloud_Storage_Notice <a@example.com>, html: Hello}
      no_match: {from: Pizza Palace 🔥 <a@pizzapalace.example>, html: Hello}

  - name: DEPARTMENT_AT_FREE_MAIL
    description: A lure comes from a free mailbox that calls itself a department, such as "Billing Team".
    rule: _LURE
    all: [{trait: from_free_mail}, {trait: name_is_department}]
    score: 1.8
    examples:
      match: {from: Security Team <a_b@gmail.com>, body: Verify your account}
      no_match: {from: Ann Lee <a_b@gmail.com>, body: Verify your account}

  - name: RANDOM_SENDER_DOMAIN
    description: The sender's domain looks like random letters, and not like the sender's name.
    all: [{trait: random_sender_domain}, {trait: has_html}, {rule: _STRANGER}]
    score: 2
    examples:
      match: {from: Offers <a@xkqzvbtw.example>, html: Hello}
      no_match: {from: Offers <a@herbstschmuck.example>, html: Hello}

  - name: RANDOM_SENDER_PREFIX
    description: The sender's mailbox or subdomain looks like random letters, and the links lead elsewhere.
    rule: _LINKS_AWAY
    all: [{rule: _STRANGER}, {trait: random_sender_prefix}]
    score: 1.2
    examples:
      match: {from: Offers <xkqzvbtw@example.com>, html: <a href="https://other.example/">Go</a>}
      no_match: {from: Offers <news@example.com>, html: <a href="https://other.example/">Go</a>}

  - name: SENDER_ON_FREE_HOSTING
    description: The sender's domain is one that a hosting service hands out to anyone.
    in: from_address
    regex: '\.(firebaseapp\.com|web\.app|onmicrosoft\.com|appspot\.com|duckdns\.org|ddns\.net|hstgr\.cloud|amazonaws\.com)$'
    trait: has_html
    not: {trait: from_recipients_domain}
    score: 2
    examples:
      match: {from: noreply@app-1f3.firebaseapp.com, html: Hello}
      no_match: {from: noreply@example.com, html: Hello}

  - name: SENDER_ABUSED_SUFFIX
    description: The sender's domain ends in a suffix that is mostly sold for throw-away use.
    in: from_address
    regex: &abused '\.(top|xyz|icu|cfd|sbs|cyou|bond|buzz|click|monster|quest|rest|lol|mom|beauty|hair|skin|makeup|boats|autos|homes|motorcycles|yachts|pics|lat|cam|bid|win|loan|stream|date|racing|review|download|gdn|men|uno|tk|ml|ga|cf|gq|pw|(my|biz|web)\.id|(sa|za|ru)\.com)$'
    rule: _STRANGER
    score: 1.8
    examples:
      match: {from: Offers <a@example.cfd>}
      no_match: {from: Ann Lee <ann@example.xyz>}

  - name: LINK_ABUSED_SUFFIX
    description: A link leads to a suffix that is mostly sold for throw-away use.
    in: link_host
    regex: *abused
    rule: _STRANGER
    score: 1.5
    examples:
      match: {from: Offers <a@example.com>, body: "https://example.cfd/"}
      no_match: {from: Garden <a@garden.xyz>, body: "https://garden.xyz/"}

  - name: CHEAP_SUFFIX
    description: A sender whose name does not fit its domain uses or links to a low-priced suffix.
    in: [from_address, link_host]
    regex: '\.(shop|store|online|site|website|space|fun|live|life|club|world|today|best|vip|work|fit|ink|pro|cc|su|biz|info|(us|uk|eu|de)\.com|(in|uk)\.net)$'
    all: [{trait: has_html}, {rule: _STRANGER}]
    score: 0.8
    examples:
      match: {from: Offers <a@example.site>, html: Hello}
      no_match: {from: Felt Shop <a@felt.shop>, html: Hello}

  - name: SENDER_WITHOUT_DOMAIN
    description: HTML mail with links has no sender address that could be answered.
    rule: _LINKS_AWAY
    not: {in: from_address, regex: '^[^@\s]+@(([a-z0-9_-]+\.)+[a-z][a-z0-9-]+|localhost)$'}
    score: 2
    examples:
      match: {from: Offers <offers@%domain>, html: <a href="https://other.example/">Go</a>}
      no_match: {from: root@nas, body: "https://other.example/"}

  - name: FROM_MALFORMED
    description: The From header has stray separators, so that filters and mail clients read different senders.
    in: header:from
    regex: '[,;][\s_"''.,;-]*<|>\s*<|<\s*>'
    all: [{trait: from_is_malformed}, {trait: has_html}]
    score: 2.5
    examples:
      match: {from: '"Bank", <a@example.com>', html: Hello}
      no_match: {from: '"Lee, Ann," <a@example.com>', html: Hello}

  - name: REPLY_TO_FREE_MAIL
    description: Replies to a lure or an offer of money are diverted to a free mailbox.
    rule: [_LURE, _FORTUNE, _PROPOSAL]
    trait: replies_to_free_mail
    not: {trait: from_recipients_domain}
    score: 1.8
    examples:
      match: {body: A business proposal, headers: {reply-to: a_b@gmail.com}}
      no_match: {body: See you on Friday, headers: {reply-to: a_b@gmail.com}}

  - name: BUTTON_MAILS_FREE_MAIL
    description: A lure's button starts a message to a free mailbox.
    rule: _LURE
    trait: button_mails_free_mail
    score: 1.8
    examples:
      match: {html: 'Unusual sign-in. <a href="mailto:a_b@gmail.com">Report</a>'}
      no_match: {html: 'Unusual sign-in. <a href="mailto:help@example.com">Report</a>'}

  - name: _STRANGER
    description: The sender's name fits neither its domain nor its mailbox.
    all: [{trait: name_unlike_domain}, {trait: name_unlike_mailbox}]
    examples:
      match: {from: Billing <a@example.com>}
      no_match: {from: Ann Lee <ann@example.com>}
