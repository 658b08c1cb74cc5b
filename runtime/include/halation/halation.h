#pragma once

#include "halation/array.h"
#include "halation/device.h"
#include "halation/error.h"
#include "halation/filter.h"
#include "halation/image.h"
#include "halation/kernel.h"
#include "halation/pipeline.h"
#include "halation/stage.h"
