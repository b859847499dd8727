cores: all
scheduler: greedy
# A trial's file name is a hash of its content and code, so it needs no other reason to rerun.
rerun-triggers: [mtime, params]
# Every output appears whole or not at all, and the Snakefile's own lock ends with its process,
# so a killed run needs no unlocking.
rerun-incomplete: true
nolock: true
show-failed-logs: true
quiet: [host, reason]
