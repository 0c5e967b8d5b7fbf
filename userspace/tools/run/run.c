// SPDX-License-Identifier: MIT
#include "run_layer.h"
#include "run_model.h"
#include "tools/common/options.h"

int run_command(int argc, char **argv)
{
	struct request request;
	int status = request_parse(&request, argc, argv);

	if (status != OPTIONS_PARSED)
		return status;
	return request.part == PART_MODEL ? run_whole_model(&request) : run_layer_part(&request);
}
