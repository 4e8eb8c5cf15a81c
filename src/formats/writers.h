#pragma once

#include "formats/format.h"

namespace tallystick {

std::unique_ptr<Writer> make_csv_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_tab_separated_writer(const WriterTarget& target);

std::unique_ptr<Writer> make_json_writer(const WriterTarget& target);

std::unique_ptr<Writer> make_values_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_key_value_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_markdown_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_vertical_writer(const WriterTarget& target);

std::unique_ptr<Writer> make_pretty_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_parquet_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_arrow_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_native_writer(const WriterTarget& target);
std::unique_ptr<Writer> make_row_binary_writer(const WriterTarget& target);

}  // namespace tallystick
