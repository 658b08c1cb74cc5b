include("${CMAKE_CURRENT_LIST_DIR}/HalationTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/HalationFilters.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/HalationPipelines.cmake")
