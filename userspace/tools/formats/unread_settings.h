/* SPDX-License-Identifier: MIT */
/* The settings of config.json that no reader asked for. */
#ifndef SALVO_UNREAD_SETTINGS_H
#define SALVO_UNREAD_SETTINGS_H

#include "model_config.h"

/* Returns STATUS_OK if all are known to be harmless for @use, or fails naming the others. */
int refuse_unread_settings(const struct settings *model, const struct model_use *use);

#endif
