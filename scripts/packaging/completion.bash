# SPDX-License-Identifier: GPL-2.0-only
# Bash completion for numatrace.
# shellcheck shell=bash

# The options of a subcommand, or of a trace.
_numatrace_options() {
	local workload='-s --size -c --cpu -P --policy'

	case $1 in
	report) echo --html ;;
	where) echo -p --pid --cgroup --mappings ;;
	doctor) echo --sysroot ;;
	latency) echo --per-cpu --node --size --small-pages --repeats ;;
	verify) echo --yes --dir --list --case --all --lru --no-module --no-trace --fresh-boot ;;
	fill) echo "$workload" ;;
	alloc) echo "$workload" --huge --hold ;;
	*) echo -p --pid --cgroup -d --duration -i --interval -e --events --min-stall --by \
		--files --stalls-only -o --output --prometheus --fail-on -V --version ;;
	esac
	echo -j --json -h --help
}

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

# Returns 1 if the option takes no value.
_numatrace_offer_value() {
	case $1 in
	-p | --pid) _numatrace_offer_pids ;;
	--cgroup) _numatrace_offer_cgroups ;;
	--by) _numatrace_offer -W 'process thread cgroup' ;;
	--lru) _numatrace_offer -W 'classic multigen both' ;;
	-P | --policy) _numatrace_offer -W 'default bind: preferred: interleave:' && compopt -o nospace ;;
	--sysroot | --dir) compopt -o dirnames ;;
	-o | --output | --prometheus | --html) compopt -o default ;;
	-d | --duration | -i | --interval | --min-stall | --fail-on | --mappings | --node) ;;
	-s | --size | --repeats | --case | -c | --cpu) ;;
	*) return 1 ;;
	esac
	return 0
}

_numatrace() {
	local word=${COMP_WORDS[COMP_CWORD]} subcommand=${COMP_WORDS[1]} at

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
	_numatrace_offer_value "${COMP_WORDS[at]}" && return 0

	if [[ $word == -* ]]; then
		_numatrace_offer -W "$(_numatrace_options "$subcommand")"
	elif ((COMP_CWORD == 1)); then
		_numatrace_offer -W 'report where doctor latency verify fill alloc'
	elif [[ $subcommand == report || $subcommand == where || $subcommand == fill ]]; then
		compopt -o default
	fi
	return 0
}

complete -F _numatrace numatrace
