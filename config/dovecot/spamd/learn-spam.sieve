require ["copy", "environment", "imapsieve", "variables", "vnd.dovecot.pipe"];

if environment :matches "imap.user" "*" {
    pipe :copy "spamd-learn" ["spam", "${1}"];
}
