# shellcheck shell=bash
# Completes halation's commands and flags from its own help, and anything else as a file's name.
_halation() {
    local words='' typed=${COMP_WORDS[COMP_CWORD]}
    if [[ $typed == -* ]]; then
        words=$("$1" "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null | sed -En 's/^ +(-[a-z], *)?(--[a-z-]+).*/\2/p')
    elif ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -En '/^Subcommands:/I,/^$/s/^  ([a-z]+) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
complete -o default -F _halation halation
