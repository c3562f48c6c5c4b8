# shellcheck shell=bash
# Bash completion for clreduce. It queries the program for the options, devices and passes.

_clreduce() {
  local word=${COMP_WORDS[COMP_CWORD]} choices='' command=()
  case ${COMP_WORDS[1]} in check | capture | batch | recheck | fix | exec) command=("${COMP_WORDS[1]}") ;; esac
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    --until) choices='segv abort crash exit hang oom error wrong' ;;
    --stage) choices='compile link build binary kernels reload run' ;;
    --device | --passes-on | --reference) choices=$("$1" devices 2>/dev/null | grep -E '^[0-9]+:' | cut -c 6-26) ;;
    --passes | --skip-passes) choices=$("$1" passes | cut -d ' ' -f 1) ;;
    *)
      if [[ $word = -* ]]; then
        choices=$("$1" "${command[@]}" --help | grep -oE '^ +(-\w,)?--[a-z-]+' | grep -oE -- '--.*')
      elif [ "$COMP_CWORD" = 1 ]; then
        choices='check devices passes capture batch recheck fix exec'
        compopt -o plusdirs 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -X '!*.@(cl|clcpp|ocl|sim|spv|spvasm)' -- "$word")
      fi
      ;;
  esac
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -o filenames -F _clreduce clreduce
