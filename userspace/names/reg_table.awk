# SPDX-License-Identifier: MIT
# Turns salvo_regs.h into the table that reg_names.c searches.

function end_register() {
	if (register != "")
		print "\t\t{ 0 } } },"
}

BEGIN {
	print "/* Generated from salvo_regs.h. */"
	print "static const struct reg_info registers[] = {"
}

/^#define [A-Z]/ && $2 !~ /^NPU_/ && $3 ~ /^0x/ {
	end_register()
	register = $2
	printf "\t{ \"%s\", %s, (const struct reg_field[]){\n", register, register
}

/^#define   / {
	printf "\t\t{ \"%s\", %s },\n", substr($2, length(register) + 2), $2
}

END {
	end_register()
	print "};"
}
