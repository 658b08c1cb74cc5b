#include "io/filtering/side_files.h"

namespace halation::io {

void commit_with_side_files(OutputFile& file, const Derivation& /*derivation*/, Notes& /*notes*/) {
    file.commit();
}

}  // namespace halation::io
