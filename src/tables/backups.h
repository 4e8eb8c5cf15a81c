#pragma once

#include "plan/binder.h"

namespace tallystick {

// A backup is a folder with the parts' files, and a manifest that is written last.

/// A table comes with the views that it feeds, and their targets.
void back_up(const sql::Backup& backup, BindContext& context);

/// It checks every byte, and is one commit.
void restore(const sql::Backup& backup, BindContext& context);

}  // namespace tallystick
