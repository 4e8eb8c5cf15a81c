#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace tallystick {

/// Runs `check` once for each instruction set that is compiled in and that this processor has.
template <typename Check>
void for_each_target(Check check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace tallystick
