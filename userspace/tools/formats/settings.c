// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <math.h>

#include "settings.h"
#include "tools/common/command.h"

struct settings settings_open(const char *path, json_t *object)
{
	return (struct settings){ path, json_incref(object), json_object() };
}

void settings_close(struct settings *settings)
{
	json_decref(settings->object);
	json_decref(settings->asked);
}

bool settings_have(const struct settings *settings, const char *key)
{
	return json_object_get(settings->object, key);
}

json_t *setting(const struct settings *settings, const char *key)
{
	json_t *value = json_object_get(settings->object, key);

	json_object_set_new(settings->asked, key, json_true());
	return json_is_null(value) ? NULL : value;
}

int setting_size(const struct settings *settings, const char *key, u32 most, u32 *size)
{
	json_t *value = setting(settings, key);
	double number = json_number_value(value);

	if (!value)
		return *size ? STATUS_OK : fail("%s: %s is missing", settings->path, key);
	if (number < 1 || number > most || number != floor(number))
		return fail("%s: %s must be a whole number from 1 to %u", settings->path, key,
			    most);
	*size = number;
	return STATUS_OK;
}

int setting_positive(const struct settings *settings, const char *key, double *number)
{
	if (!settings_have(settings, key))
		return *number ? STATUS_OK : fail("%s: %s is missing", settings->path, key);
	*number = json_number_value(setting(settings, key));
	if (*number <= 0)
		return fail("%s: %s must be a number above 0", settings->path, key);
	return STATUS_OK;
}

int setting_optional(const struct settings *settings, const char *key, double *number)
{
	json_t *value = setting(settings, key);

	if (value && (!json_is_number(value) || json_number_value(value) < 0))
		return fail("%s: %s must be a number from 0 up", settings->path, key);
	if (value)
		*number = json_number_value(value);
	return STATUS_OK;
}

int setting_flag(const struct settings *settings, const char *key, bool *flag)
{
	json_t *value = setting(settings, key);

	if (value && !json_is_boolean(value))
		return fail("%s: %s must be true or false", settings->path, key);
	if (value)
		*flag = json_is_true(value);
	return STATUS_OK;
}

int setting_text(const struct settings *settings, const char *key, const char **text)
{
	json_t *value = setting(settings, key);

	if (value && !json_is_string(value))
		return fail("%s: %s must be a string", settings->path, key);
	if (value)
		*text = json_string_value(value);
	return STATUS_OK;
}

bool setting_is_unread(const struct settings *settings, const char *key)
{
	json_t *value = json_object_get(settings->object, key);

	return value && !json_is_null(value) && !json_object_get(settings->asked, key);
}

bool matches_any(const char *name, const char * const *patterns)
{
	for (; patterns && *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}
