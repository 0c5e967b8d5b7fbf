// SPDX-License-Identifier: MIT
/* Choosing between linked and stepped dispatch. */
#include "device.h"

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

static int check_linked(struct salvo_device *device)
{
	device->checked_dispatch = SALVO_DISPATCH_STEPPED;
	device->check_result = "linked dispatch has not been checked";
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
