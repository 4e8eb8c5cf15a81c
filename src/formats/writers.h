#pragma once

#include "formats/format.h"

namespace tallystick {

std::unique_ptr<Writer> make_csv_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_tab_separated_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_json_each_row_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_pretty_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_parquet_writer(const WriterTarget& target);

}  // namespace tallystick
