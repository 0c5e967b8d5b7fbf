// SPDX-License-Identifier: MIT
/* One chain on all cores, with a fence that fits into an event loop. */
#include <err.h>
#include <poll.h>
#include <salvo.h>
#include <stdio.h>
#include <unistd.h>

#define COLUMNS 96

static void check(int failed)
{
	if (failed)
		errx(1, "%s", salvo_last_error());
}

int main(void)
{
	struct salvo_chain_options options = {
		.size = sizeof(options),
		.flags = SALVO_CHAIN_SPREAD,
	};
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_chain *chain = salvo_chain_create(device, 1);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, COLUMNS);
	struct salvo_tensor *y = salvo_chain_output(chain, salvo_chain_multiply(chain, x, x));
	struct pollfd fence = { .events = POLLIN };
	float values[COLUMNS];

	check(salvo_chain_compile(chain, &options));
	for (int i = 0; i < COLUMNS; i++)
		values[i] = (float)i;
	check(salvo_tensor_write(x, (struct salvo_array){ .data = values, .type = SALVO_F32 }));

	check(salvo_chain_submit(chain, &fence.fd));
	if (poll(&fence, 1, -1) < 0)
		err(1, "poll");
	close(fence.fd);
	/* The fence says only that the run has ended. This says how, and updates the caches. */
	check(salvo_chain_wait(chain, 0));

	check(salvo_tensor_read(y, values, SALVO_F32, 0));
	printf("%u jobs: %g %g %g\n", salvo_chain_get_info(chain)->jobs, values[3], values[40],
	       values[80]);
	salvo_chain_destroy(chain);
	salvo_device_close(device);
	return 0;
}
