# Where the links lead. Honest mail links to such places too, but it links to its own sender as well.
rules:
  - name: _LINKS_AWAY
    description: HTML mail, not part of a conversation, in which no link leads to the sender or a known mail service.
    all: [{trait: has_html}, {trait: links_leave_sender}]
    not: {rule: _CONVERSATION}
    examples:
      match: {html: <a href="https://other.example/">Go</a>}
      no_match: {html: <a href="https://www.example.com/">Go</a>}

  - name: _LINK_BAIT
    description: The links lead away from the sender, beside a lure or in HTML mail that is not from a person's mailbox.
    any:
      - all: [{rule: _LINKS_AWAY}, {trait: [name_unlike_mailbox, name_has_brand]}]
      - {rule: [_LURE, _PITCH], trait: links_leave_sender}
    examples:
      match: {body: "Verify your account at https://other.example/"}
      no_match: {from: Ann Lee <ann@example.com>, html: "Photos are at https://other.example/"}

  - name: _PASTED_LINKS
    description: A free mailbox sends only links that show their own address, as friends do.
    all: [{trait: from_free_mail}, {trait: has_links}, {trait: links_spelled_out}]
    examples:
      match: {from: a_b@gmail.com, body: "https://other.example/"}
      no_match: {from: a_b@gmail.com, html: <a href="https://other.example/">Go</a>}

  - name: LINK_TO_FREE_HOSTING
    description: The links lead to storage or pages that anyone can publish without a domain.
    any:
      - in: link_host
        regex:
          - '(^|\.)((firebase)?storage\.googleapis\.com|storage\.cloud\.google\.com|(sites|script)\.google\.com|(web|run)\.app|(firebaseapp|appspot|googleusercontent)\.com|cloudfunctions\.net|blogspot\.[a-z.]+)$'
          - '(^|\.)(s3[a-z0-9.-]*\.amazonaws\.com|on\.aws|amplifyapp\.com|cloudfront\.net|core\.windows\.net|azure(websites|staticapps|edge|fd)\.net|cloudapp\.azure\.com|(pages|workers|r2)\.dev|trycloudflare\.com)$'
          - '\.(digitaloceanspaces|linodeobjects|backblazeb2|wasabisys|aliyuncs|myqcloud|contabostorage|herokuapp|onrender|weebly|weeblysite|wixsite|godaddysites|mystrikingly|000webhostapp|hostingersite|mybluehost|tumblr|jimdosite|myportfolio)\.(com|me)$'
          - '(^|\.)((vercel|netlify|replit|framer|ngrok-free|ondigitalocean)\.app|glitch\.me|repl\.co|surge\.sh|(webflow|ngrok)\.io|telegra\.ph|duckdns\.org|ddns\.net|hopto\.org|dynv6\.net|dweb\.link|w3s\.link|appdomain\.cloud)$'
      - {in: link, regex: '[./-]ipfs[./]'}
    rule: _LINK_BAIT
    not: {in: link, regex: '(amazonaws\.com|cloudfront\.net|windows\.net|googleapis\.com)/[^?#\s]*\.(pdf|csv|xlsx)(\?|$)'}
    score: 2.2
    examples:
      match: {html: <a href="https://storage.googleapis.com/a/b.html">Go</a>}
      no_match: {html: <a href="https://a.s3.amazonaws.com/b.pdf">Bill</a>}

  - name: LINK_SHORTENED
    description: The links hide their target behind a shortener.
    in: link_host
    regex: '^(www\.)?(bit\.(ly|do)|t\.(co|ly)|tinyurl\.com|tiny\.(cc|one)|(is|v)\.gd|vo\.la|fanlink\.to|tr\.ee|shorturl\.fm|urlr\.me|rotf\.lol|kutt\.it|1url\.cz|(cutt|ow|buff|rebrand|adf)\.ly|rb\.gy|goo\.(gl|su)|s\.id|shorturl\.(at|asia)|(clck|u)\.(ru|to)|vk\.cc|lnkd\.in|qrco\.de|(me-qr|urlz)\.(com|fr)|q-r\.to|linktr\.ee|short\.(gy|io)|shre\.ink|encurtador\.com\.br|abre\.ai|surl\.li|x\.gd|did\.li|ln\.run|snip\.ly|shorter\.me|t2m\.io|2no\.co|n9\.cl|lihi\d?\.(cc|com)|reurl\.cc|t\.cn)$'
    rule: _LINK_BAIT
    score: 2
    examples:
      match: {html: <a href="https://bit.ly/a">Go</a>}
      no_match: {body: "Have a look: https://bit.ly/a"}

  - name: LINK_THROUGH_REDIRECT
    description: The links borrow a trusted site's name by passing through its redirector.
    in: link
    regex: '^https?://([a-z.]*google\.[a-z.]+/(url\?|amp/)|[a-z.]*bing\.com/ck/|[a-z.]*(doubleclick\.net|googleadservices\.com)/|[a-z0-9.-]*(translate\.goog|cdn\.ampproject\.org)/|[a-z.]*(youtube\.com/redirect|linkedin\.com/(slink|redir)|baidu\.com/link|vk\.com/away))'
    rule: _LINK_BAIT
    not: {in: link_host, regex: '^calendar\.google\.com$'}  # Its invitations wrap every link.
    score: 1.6
    examples:
      match: {html: <a href="https://www.google.com/amp/s/other.example">Go</a>}
      no_match: {html: <a href="https://www.google.com/maps">Go</a>}

  - name: LINK_TO_BARE_ADDRESS
    description: A link leads to a public IP address in place of a name.
    in: link_host
    regex: '^(\d+\.\d+\.\d+\.\d+|\[.*\])$'
    not:
      - regex: '^(10|127|0|192\.168|169\.254|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d'
      - trait: from_recipients_domain
    rule: _LINK_BAIT
    score: 2.2
    examples:
      match: {html: <a href="http://203.0.113.5/">Go</a>}
      no_match: {html: <a href="http://192.168.1.1/">Router</a>}

  - name: LINK_HOST_DISGUISED
    description: A link's host is written as one number, or hides behind a false host and an @.
    in: link
    regex: '^https?://((0x[0-9a-f]+|\d{8}\d*|0\d\d+\.[\d.]+)([/:?]|$)|[^/?#@:\s]*\.[^/?#@:\s]*@[a-z0-9-]+\.[a-z0-9.-]+/|(%[0-9a-f][0-9a-f]){3})'
    score: 2.5
    examples:
      match: ["https://bank.example@other.example/", "http://3405803781/"]
      no_match: "https://social.example/@ann"

  - name: LINK_INTO_HACKED_SITE
    description: A lure links to a page among a site's internal files, where intruders put theirs.
    in: link
    regex: '/(wp-(admin|includes|content)|\.well-known|cgi-bin|vendor|\.[a-z]+)/[^.?\s]*(\.(php|html?))?([?#].*)?$'
    rule: _LURE
    trait: links_leave_sender
    score: 1.5
    examples:
      match: {body: "Verify your account at https://other.example/wp-includes/a/login.php"}
      no_match: {body: "Verify your account at https://other.example/wp-content/a.pdf"}

  - name: LINK_CARRIES_ADDRESS
    description: A link to a stranger's page ends in a mail address, with which a false sign-in form is filled.
    in: link
    regex: '^http\S*(#|\?(e?mail=)?)[a-z0-9._+-]+@[a-z0-9.-]+$'
    rule: _LURE
    trait: links_leave_sender
    score: 1.5
    examples:
      match: {body: "Verify your account at https://other.example/#reader@example.org"}
      no_match: {body: "Verify your account at https://example.com/?email=reader@example.org"}

  - name: LINK_CODE_IN_FRAGMENT
    description: A stranger's link carries a code in its fragment, which the page's script sees and a link checker does not.
    in: link
    regex: '^http[^#\s]*#[^#\s]*(\d[a-z]+\d+[a-z]+\d|\d[/_]\d+[/_]\d)'
    all: [{rule: _LINKS_AWAY}, {rule: _STRANGER}]
    score: 1.2
    examples:
      match: {from: Offers <a@example.com>, html: <a href="https://a.example/b.html#4kx71qz9">Go</a>}
      no_match: {from: Offers <a@example.com>, html: <a href="https://a.example/b.html#part-2">Go</a>}

  - name: LINK_TO_PUBLIC_FORM
    description: An account, mailbox or wallet is to be saved through a form or drawing that anyone can publish.
    in: link
    regex: '^https://(docs\.google\.com/(forms|drawings|presentation)/|forms\.(gle|office\.com|yandex\.[a-z]+)/|[a-z.]*(jotform|typeform)\.com/)'
    all: [{rule: [_ACCOUNT_THREAT, _MAILBOX_PROBLEM, _WALLET]}, {rule: _LINK_BAIT}]
    not: {trait: from_recipients_domain}
    score: 1.5
    examples:
      match: {body: "Your mailbox is full: https://forms.gle/a"}
      no_match: {body: "Pick a date: https://forms.gle/a"}

  - name: LINK_SHOWS_OTHER_SITE
    description: A link's text names one site, and it leads to another.
    all: [{trait: has_html}, {trait: link_shows_other_site}]
    not: {rule: _CONVERSATION}
    score: 1.5
    examples:
      match: {html: '<a href="https://other.example/">https://bank.example/</a>'}
      no_match: {html: '<a href="https://a.list-manage.com/1">https://bank.example/</a>'}

  - name: LINK_RANDOM_DOMAIN
    description: The links lead away from the sender, to a domain that looks like random letters.
    all: [{rule: _LINKS_AWAY}, {trait: random_link_domain}]
    score: 1.2
    examples:
      match: {html: <a href="https://xkqzvbtw.example/">Go</a>}
      no_match: {html: <a href="https://garden.example/">Go</a>}

  - name: LINKS_ALL_THE_SAME
    description: Whatever they say, all links lead to one address that is not the sender's.
    rule: _LINKS_AWAY
    all: [{rule: _STRANGER}, {trait: links_share_one_target}]
    score: 1
    examples:
      match:
        from: Offers <a@example.com>
        html: <a href="//a.example">Win</a> <a href="//a.example">Privacy</a> <a href="//a.example">Stop</a>
      no_match: {from: Offers <a@example.com>, html: <a href="//a.example">Win</a>}

  - name: NOTHING_FITS
    description: The sender's name, its address and its links have nothing to do with each other.
    rule: _LINKS_AWAY
    all: {rule: _STRANGER}
    not: [{trait: from_recipients_domain}, {rule: _PASTED_LINKS}]
    score: 0.9
    examples:
      match: {from: Offers <a@example.com>, html: <a href="https://other.example/">Go</a>}
      no_match: {from: Garden Club <a@example.com>, html: <a href="https://garden.example/">Go</a>}
