#pragma once

#include <functional>
#include <memory>
#include "http/exchange.h"
#include "io/held_data.h"

namespace tallystick {

/// The request's body, expanded as its Content-Encoding says, and then by `expand_further` if there
/// is one. It throws past the limit on a body's size, or once it has grown as only a bomb does.
[[nodiscard]] Input body_of(Exchange& exchange,
                            const std::function<Input(Input)>& expand_further = {});

/// Writes to the exchange. If it `may_compress`, it does as Accept-Encoding allows, and adds the
/// header. commit() ends what it has compressed, but not the exchange.
[[nodiscard]] std::unique_ptr<WritableFile> encoder_for(Exchange& exchange, bool may_compress);

}  // namespace tallystick
