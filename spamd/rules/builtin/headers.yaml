# Forged and impossible headers. A missing header scores nothing, since scripts and devices leave many out.
rules:
  - name: _CONVERSATION
    description: A reply or a forwarded message, which may quote anything.
    in: subject
    any:
      - regex: '^(\[[^\]]*\] *)*(fwd?|wg|tr|rv|enc|doorst|转发) *[:：]'
        all: {in: body, regex: '(from|von|de|van|da|发件人) ?:.*@|forwarded', folded: true}
      - {in: header:in-reply-to, regex: '@', all: {in: subject, regex: '(^|[\s\]])(re|aw|r|sv|antw|res|回复) *[:：]'}}
    examples:
      match: {subject: "Re: lunch", headers: {in-reply-to: <1@example.org>}}
      no_match: {subject: "Re: lunch"}

  - name: FALSE_REPLY
    description: A lure or a sales pitch poses as a reply, but answers no message.
    in: subject
    regex: '^(re|aw|fwd?) *:'
    all: [{rule: [_LURE, _PITCH]}, {rule: _LINKS_AWAY}, {rule: _STRANGER}]
    score: 1.2
    examples:
      match: {from: Offers <a@example.com>, subject: "Re: you have won", html: <a href="//a.example">Go</a>}
      no_match: {subject: "Re: you have won"}

  - name: REPEATED_HEADER
    description: There are two different From or Subject headers.
    trait: repeated_header
    score: 2
    examples:
      match: {subject: "One\nSubject: Two"}
      no_match: {subject: One}

  - name: IMPOSSIBLE_TIME_ZONE
    description: The Date header names a time zone that does not exist.
    in: header:date
    regex: ':\d\d [+-]((1[5-9]|[2-9]\d)\d\d|\d\d[6-9]\d)\b'
    score: 2
    examples:
      match: Mon, 05 Jan 2026 10:00:00 -1900
      no_match: Mon, 05 Jan 2026 10:00:00 +1345

  - name: UNFILLED_RANDOM_FIELD
    description: A header still holds a bulk mailer's placeholder for random text.
    in: [subject, header:from, header:message-id]
    regex: '[\[{%#$](rand(om)?|rnd)[a-z_]*[\d_,-]*[\]}%#]|\[(an?|al|n)_?\d\d?\]'
    not: {rule: _CONVERSATION}
    trait: has_html
    score: 2
    examples:
      match: {subject: "Offer %RANDOM_6%", html: Hello}
      no_match: {subject: A random question, html: Hello}

  - name: SUBJECT_PADDED
    description: The subject ends in a code, pushed out of sight by spaces.
    in: subject
    regex: '\S {10} *\S+$'
    not: {rule: _CONVERSATION}
    score: 1.5
    examples:
      match: Low rates               x7k2
      no_match: Low rates

  - name: SUBJECT_SAYS_ADVERT
    description: The subject carries a label that laws prescribe for unsolicited advertising.
    in: subject
    regex: '^(adv?|adlt) ?:|未承諾広告|^[(（]ad[)）]|^[(\[]광고'
    score: 2.5
    examples:
      match: "ADV: low rates"
      no_match: Advice on rates

  - name: ADDRESS_AS_NAME
    description: A doubtful message uses the reader's address in its subject or greeting, for want of a name.
    any:
      - {in: [subject, from_name], regex: '@', trait: recipient_in_subject}
      - in: body
        folded: true
        regex: '\b(dear|hello|hi|hallo|ola|hola|bonjour|beste|prezado\S*|gentile|congratulations),? [a-z0-9._-]+@[a-z]'
    rule: _DOUBTFUL
    score: 1
    examples:
      match: {from: PayPal <a@example.com>, subject: For reader@example.org}
      no_match: {subject: For reader@example.org}
