// Most windows of most rules hold no row for some variable that every match needs. One comparison
// of times for each start and variable shows that, which is far less than opening the window.
#pragma once

#include "match/prepared.hpp"

namespace spectre {

// The rule's starts without those, or nothing if this does not suit it.
Bitmap without_hopeless_starts(const Prepared& rule);

}  // namespace spectre
