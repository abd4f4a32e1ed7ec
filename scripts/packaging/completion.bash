# SPDX-License-Identifier: GPL-2.0-only
# Bash completion for numatrace. The program itself lists its subcommands and options.
# shellcheck shell=bash

# Offer what compgen finds with these options for the word being typed.
_numatrace_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_numatrace_offer_pids() {
	local pids=(/proc/[0-9]*)

	_numatrace_offer -W "${pids[*]#/proc/}"
}

_numatrace_offer_cgroups() {
	local word=${COMP_WORDS[COMP_CWORD]} top=/sys/fs/cgroup/

	[[ $word != /* ]] || top=
	mapfile -t COMPREPLY < <(compgen -d -S / -- "$top$word")
	COMPREPLY=("${COMPREPLY[@]#"$top"}")
	compopt -o nospace -o filenames
}

# _numatrace_offer_value OPTION VALUE_NAME [CHOICE...]
_numatrace_offer_value() {
	case "$1 $2" in
	*' PID...') _numatrace_offer_pids ;;
	'--cgroup '*) _numatrace_offer_cgroups ;;
	*' DIR') compopt -o dirnames ;;
	*' FILE' | *' OUT') compopt -o default ;;
	*)
		_numatrace_offer -W "${*:3}"
		# A choice that ends in a colon is only the start of a value.
		[[ ${COMPREPLY[0]-} != *: ]] || compopt -o nospace
		;;
	esac
}

_numatrace() {
	local word=${COMP_WORDS[COMP_CWORD]} subcommand=${COMP_WORDS[1]} at
	local fields options=() subcommands=() takes_files=

	COMPREPLY=()
	for ((at = 1; at < COMP_CWORD; at++)); do
		[[ ${COMP_WORDS[at]} == -- ]] || continue
		if [[ $subcommand == -* ]] && ((at + 1 == COMP_CWORD)); then
			_numatrace_offer -c
		else
			compopt -o default
		fi
		return 0
	done

	# -p takes any number of PIDs.
	at=$((COMP_CWORD - 1))
	while [[ $word == [0-9]* && ${COMP_WORDS[at]} == [0-9]* ]]; do
		at=$((at - 1))
	done
	while read -ra fields; do
		case ${fields[0]} in
		subcommand) subcommands+=("${fields[1]}") ;;
		operands) takes_files=y ;;
		*) options+=("${fields[0]}") ;;
		esac
		if [[ ${fields[0]} == -* && ${fields[0]} == "${COMP_WORDS[at]}" && ${fields[1]-} ]]; then
			_numatrace_offer_value "${fields[@]}"
			return 0
		fi
	done < <("${COMP_WORDS[0]/#\~\//$HOME/}" --completions "$subcommand" 2>/dev/null)

	if [[ $word == -* ]]; then
		_numatrace_offer -W "${options[*]}"
	elif ((COMP_CWORD == 1)); then
		_numatrace_offer -W "${subcommands[*]}"
	elif [[ $takes_files ]]; then
		compopt -o default
	fi
	return 0
}

complete -F _numatrace numatrace
