// The compression function of MD5.
#pragma once

#include "lanes.h"

void md5_compress(Lanes *lanes);
