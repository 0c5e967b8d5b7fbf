// SPDX-License-Identifier: MIT
/* Choosing between linked and stepped dispatch. */
#include <string.h>

#include "graph/chain.h"

#define CHECK_ROWS	4
#define CHECK_COLUMNS	64
#define CHECK_VALUES	(CHECK_ROWS * CHECK_COLUMNS)

const char *salvo_dispatch_name(enum salvo_dispatch dispatch)
{
	static const char *const names[] = {
		[SALVO_DISPATCH_AUTO] = "auto",
		[SALVO_DISPATCH_LINKED] = "linked",
		[SALVO_DISPATCH_STEPPED] = "stepped",
		[SALVO_DISPATCH_INLINE] = "inline",
	};

	return dispatch < ARRAY_SIZE(names) ? names[dispatch] : "unknown";
}

int salvo_device_set_dispatch(struct salvo_device *device, enum salvo_dispatch dispatch)
{
	if (dispatch > SALVO_DISPATCH_INLINE)
		return fail(EINVAL, "unknown dispatch mode %u", dispatch);
	pthread_mutex_lock(&device->dispatch_lock);
	device->named_dispatch = dispatch;
	pthread_mutex_unlock(&device->dispatch_lock);
	return 0;
}

/*
 * In a norm each task reads what the last one wrote, and every kind of fp16 task follows another
 * kind. The chain is new, so a task that reads too early finds zeros and not an earlier answer.
 */
static int run_norm(struct salvo_device *device, enum salvo_dispatch dispatch, u16 *result)
{
	struct salvo_chain *chain = salvo_chain_create(device, CHECK_ROWS);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, CHECK_COLUMNS), *y;
	float values[CHECK_VALUES];
	int status;

	for (int i = 0; i < CHECK_VALUES; i++)
		values[i] = (float)(i * i % 251 - 125);
	y = salvo_chain_rms_norm(chain, x, CHECK_COLUMNS, (struct salvo_array){}, 0.001f);
	salvo_chain_output(chain, y);
	status = chain_compile(chain, NULL, dispatch) ?:
		 salvo_tensor_write(x, (struct salvo_array){ .data = values, .type = SALVO_F32 }) ?:
		 salvo_chain_run(chain) ?:
		 salvo_tensor_read(y, result, SALVO_F16, 0);
	salvo_chain_destroy(chain);
	return status;
}

static int check_linked(struct salvo_device *device)
{
	u16 linked[CHECK_VALUES], stepped[CHECK_VALUES];
	/* Linked goes first, because one board got its only wrong results on a cold first pass. */
	int code = run_norm(device, SALVO_DISPATCH_LINKED, linked) ? errno : 0;
	bool chain_at_fault = code == ETIMEDOUT || code == EFAULT || code == EIO;

	if ((code && !chain_at_fault) || run_norm(device, SALVO_DISPATCH_STEPPED, stepped))
		return fail(errno, "cannot check the dispatch modes: %s", salvo_last_error());

	device->checked_dispatch = SALVO_DISPATCH_STEPPED;
	if (code == ETIMEDOUT) {
		device->check_result = "a linked test chain hung";
	} else if (code) {
		device->check_result = "a linked test chain failed";
	} else if (memcmp(linked, stepped, sizeof(linked)) != 0) {
		device->check_result = "a linked test chain gave other bytes than stepped";
	} else {
		device->checked_dispatch = SALVO_DISPATCH_LINKED;
		device->check_result = "a linked test chain gave the same bytes as stepped";
	}
	return 0;
}

static int choose(struct salvo_device *device, enum salvo_dispatch *dispatch, const char **reason)
{
	u64 modes;

	*dispatch = device->named_dispatch;
	*reason = "named by the caller";
	if (*dispatch == SALVO_DISPATCH_STEPPED || *dispatch == SALVO_DISPATCH_INLINE)
		return 0;

	if (salvo_device_query(device, SALVO_PARAM_DISPATCH_MODES, &modes))
		return -1;
	if (!(modes & BIT(SALVO_DISPATCH_LINKED))) {
		*dispatch = SALVO_DISPATCH_STEPPED;
		*reason = "forced by the module parameter dispatch=stepped";
	} else if (*dispatch == SALVO_DISPATCH_AUTO) {
		if (!device->checked_dispatch && check_linked(device))
			return -1;
		*dispatch = device->checked_dispatch;
		*reason = device->check_result;
	}
	return 0;
}

int salvo_device_get_dispatch(struct salvo_device *device, enum salvo_dispatch *dispatch,
			      const char **reason)
{
	const char *unwanted;
	int result;

	pthread_mutex_lock(&device->dispatch_lock);
	result = choose(device, dispatch, reason ?: &unwanted);
	pthread_mutex_unlock(&device->dispatch_lock);
	return result;
}
