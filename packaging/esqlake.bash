# Completion of esqlake's options for bash, and for zsh under bashcompinit. They come from --help.
_esqlake() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} mode= words=
    [[ ${COMP_WORDS[1]} == serve ]] && mode=serve
    if [[ $previous == --format ]]; then
        words="table json ndjson csv tsv arrow arrow_file parquet"
    elif [[ $current == -* ]]; then
        words=$("${COMP_WORDS[0]}" $mode --help 2>/dev/null |
            sed -nE 's/^ {2,6}(-., )?(--[a-z-]+).*/\2/p')
    elif ((COMP_CWORD == 1)); then
        words=serve
    fi
    COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _esqlake esqlake
