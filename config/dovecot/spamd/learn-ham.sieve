require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.pipe"];

# Deleting spam, or filing it as spam somewhere else, does not make it good mail.
if environment :matches "imap.mailbox" "*" {
    set "target" "${1}";
}
if anyof (
    specialuse_exists "${target}" "\\Trash",
    specialuse_exists "${target}" "\\Junk",
    string :comparator "i;ascii-casemap" :contains "${target}" ["trash", "deleted", "junk", "spam"]
) {
    stop;
}

if environment :matches "imap.user" "*" {
    pipe :copy "spamd-learn" ["ham", "${1}"];
}
