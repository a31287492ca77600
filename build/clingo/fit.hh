// Integer arithmetic that stops with an error where clingo's would wrap. The mends in `mends.rs` call it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <stdexcept>

namespace Gringo {

// The range is symmetric, so that neither a negation nor a division can leave it.
inline int saturate(int64_t value) {
    return static_cast<int>(std::max<int64_t>(-INT32_MAX, std::min<int64_t>(value, INT32_MAX)));
}

// The message has the form of clingo's own errors.
template <class Place>
int fit(int64_t value, Place const &place) {
    if (value != saturate(value)) {
        std::ostringstream message;
        message << place << ": error: integer overflow";
        throw std::overflow_error(message.str());
    }
    return static_cast<int>(value);
}

} // namespace Gringo
