# Attached files, judged by name.
rules:
  - name: PROGRAM_ATTACHED
    description: An attachment is a program, a shortcut or a disk image.
    in: attachment
    regex: '\.(exe|scr|pif|cpl|msi|hta|vbe|vbs|jse|wsf|lnk|chm|cmd|xll|iso|img|vhdx?|ace|arj|cab|lzh|r\d\d|uue)[. ]*$'
    score: 3
    examples:
      match: payment.iso
      no_match: payment.pdf

  - name: DOUBLE_EXTENSION
    description: An attachment's name poses as a document's, but it is a program, a web page or an archive.
    in: attachment
    regex:
      - '[._ ](pdf|docx?|xlsx?|jpe?g|png|txt|mp3|wav)[ _.]*\.(exe|scr|com|bat|cmd|pif|js|jar|vbs|hta|lnk|iso|img|s?html?|svg|rar|7z|z)$'
      - '\x{202e}'
    score: 3
    examples:
      match: invoice.pdf.exe
      no_match: backup.tar.gz

  - name: WEB_PAGE_ATTACHED
    description: A lure, or a message with next to no text, has a web page attached, which can show a false sign-in form.
    in: attachment
    regex: '\.([sx]?html?|svg)$'
    any: [{rule: _LURE}, {trait: little_text, rule: _STRANGER}]
    score: 2
    examples:
      match: {body: You have a new voicemail, attachment: play.html}
      no_match: {body: Here is the report, attachment: report.html}

  - name: PAPERS_IN_ARCHIVE
    description: An invoice or shipping paper comes as an unusual archive or a document with macros.
    in: attachment
    regex: '(invoice|payment|swift|order|quot|rfq|shipping|awb|receipt|remit|rechnung|fa[ct]+ur|pedido|boleto|fiscal).*\.(rar|7z|gz|z|xz|tar|docm|xlsm|xlam|one)$'
    not: {rule: _CONVERSATION}
    score: 2
    examples:
      match: Shipping documents.rar
      no_match: Invoice 12.pdf

  - name: LURE_IN_ATTACHMENT
    description: A suspect or free-mail sender puts a lure in the subject and the rest in a file, out of a filter's sight.
    in: attachment
    regex: '\.(pdf|docx?|rtf|jpe?g|png|gif)$'
    all: [{trait: little_text}, {rule: [_LURE, _PITCH, _FORTUNE, _CHARGE]}]
    any: [{rule: _SUSPECT}, {trait: from_free_mail, rule: _STRANGER}]
    not: {rule: _CONVERSATION}
    score: 1.5
    examples:
      match: {from: Billing <a_b@gmail.com>, subject: You have won, attachment: claim.pdf}
      no_match: {subject: Minutes, attachment: minutes.pdf}
