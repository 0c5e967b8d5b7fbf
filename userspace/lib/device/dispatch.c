// SPDX-License-Identifier: MIT
/* Choosing between linked and stepped dispatch. */
#include "dispatch.h"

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
	if (missing(device))
		return -1;
	if (dispatch > SALVO_DISPATCH_INLINE)
		return fail(EINVAL, "unknown dispatch mode %u", dispatch);
	pthread_mutex_lock(&device->dispatch_lock);
	device->named_dispatch = dispatch;
	pthread_mutex_unlock(&device->dispatch_lock);
	return 0;
}

bool device_names_dispatch(struct salvo_device *device)
{
	bool named;

	pthread_mutex_lock(&device->dispatch_lock);
	named = device->named_dispatch != SALVO_DISPATCH_AUTO;
	pthread_mutex_unlock(&device->dispatch_lock);
	return named;
}

int dispatch_may_link(struct salvo_device *device)
{
	u64 modes;

	if (salvo_device_query(device, SALVO_PARAM_DISPATCH_MODES, &modes))
		return -1;
	return !!(modes & BIT(SALVO_DISPATCH_LINKED));
}

int dispatch_choose(struct salvo_device *device, enum salvo_dispatch *dispatch, const char **reason)
{
	int links;

	*dispatch = device->named_dispatch;
	*reason = "named by the caller";
	if (*dispatch == SALVO_DISPATCH_STEPPED || *dispatch == SALVO_DISPATCH_INLINE)
		return 0;

	links = dispatch_may_link(device);
	if (!links)
		*reason = "forced by the module parameter dispatch=stepped";
	else if (links > 0 && *dispatch == SALVO_DISPATCH_AUTO)
		links = probe_check(device, SALVO_ASSUME_LINKED, reason);
	if (links < 0)
		return -1;
	*dispatch = links ? SALVO_DISPATCH_LINKED : SALVO_DISPATCH_STEPPED;
	return 0;
}

int salvo_device_get_dispatch(struct salvo_device *device, enum salvo_dispatch *dispatch,
			      const char **reason)
{
	const char *unwanted;
	int result;

	if (missing(device) || missing(dispatch))
		return -1;
	pthread_mutex_lock(&device->dispatch_lock);
	result = dispatch_choose(device, dispatch, reason ?: &unwanted);
	pthread_mutex_unlock(&device->dispatch_lock);
	return result;
}
