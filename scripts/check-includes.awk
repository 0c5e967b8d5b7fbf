# SPDX-License-Identifier: MIT
# awk -v source=FILE -v allowed='PATH...' -f check-includes.awk FILE.d
#
# Fails if the compiler read a file of this tree that no allowed path names or holds. Search paths
# alone would let "../" and the paths of a common parent through.

function tidy(path,    count, parts, kept, depth, i, result) {
	if (index(path, top "/") == 1)
		path = substr(path, length(top) + 2)
	if (path ~ /^\//)
		return path
	count = split(path, parts, "/")
	for (i = 1; i <= count; i++) {
		if (parts[i] == ".." && depth && kept[depth] != "..")
			depth--
		else if (parts[i] != "." && parts[i] != "")
			kept[++depth] = parts[i]
	}
	for (i = 1; i <= depth; i++)
		result = result (i > 1 ? "/" : "") kept[i]
	return result
}

function is_allowed(path,    i) {
	for (i in paths)
		if (path == paths[i] || index(path, paths[i] "/") == 1)
			return 1
	return path !~ /^(drivers|selftests|uapi|userspace)\//
}

BEGIN {
	split(allowed " " source, paths, " ")
}

{
	for (field = 1; field <= NF; field++) {
		file = tidy($field)
		if ($field !~ /:$/ && !is_allowed(file) && !seen[file]++) {
			printf "%s: error: may not include %s; see walls.mk\n", source, file >"/dev/stderr"
			status = 1
		}
	}
}

END {
	exit status
}
