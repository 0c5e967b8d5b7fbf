// SPDX-License-Identifier: MIT
#include <dlfcn.h>

#include "sim/shared.h"
#include "support.h"

struct salvo_device *device;

int open_device(void **state __maybe_unused)
{
	device = assert_made(salvo_device_open(NULL));
	return salvo_device_set_dispatch(device, SALVO_DISPATCH_LINKED);
}

int close_device(void **state __maybe_unused)
{
	salvo_device_close(device);
	return 0;
}

u32 test_rounds(u32 usual)
{
	const char *text = getenv("SALVO_TEST_ROUNDS");

	return text ? strtoul(text, NULL, 0) : usual;
}

void check_refusal(bool failed, int code, const char *words, int line)
{
	int found = errno;

	if (!failed)
		fail_msg("line %d: the call succeeded", line);
	if (found != code || !strstr(salvo_last_error(), words))
		fail_msg("line %d: errno %d, \"%s\"", line, found, salvo_last_error());
}

u32 random_below(u64 *state, u32 limit)
{
	return seeded_bits(state) % limit;
}

double random_normal(u64 *state)
{
	u64 bits = seeded_bits(state);

	return ((s16)bits + (s16)(bits >> 16) + (s16)(bits >> 32) + (s16)(bits >> 48)) / 37837.0;
}

double random_scale(u64 *state, double low, double high)
{
	return low * pow(high / low, random_below(state, 1001) / 1000.0);
}

static const char *ask_model(const char *command)
{
	__typeof__(salvo_sim_control) (*control) = dlsym(RTLD_DEFAULT, "salvo_sim_control");
	static char reply[1024] = " ";

	assert_non_null(control);
	if (!control(command, reply + 1, sizeof(reply) - 1))
		fail_msg("%s:%s", command, reply);
	return reply;
}

void control_model(const char *command)
{
	ask_model(command);
}

u64 model_count(const char *name)
{
	const char *found;
	char key[32];

	snprintf(key, sizeof(key), " %s=", name);
	found = strstr(ask_model("counters"), key) ?: strstr(ask_model("stats"), key);
	assert_non_null(found);
	return strtoull(found + strlen(key), NULL, 10);
}
