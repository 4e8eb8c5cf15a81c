#pragma once

#include <memory>
#include <string>
#include "base/query_context.h"
#include "http/request.h"
#include "io/held_data.h"

namespace tallystick {

struct ServerAddress {
  std::string host = "localhost";
  int port = 8123;
  bool is_secure = false;
  std::string ca_file;  ///< Empty for the machine's authorities.
  std::string user = "default";
  std::string password;
};

/// A connection to a server's HTTP port, which is made again whenever it has to be.
class Remote {
 public:
  explicit Remote(ServerAddress address);

  /// Sends `text` and then `rows`, which may be empty. The server's error is thrown, also if it
  /// comes in mid-answer. `monitor` gets the progress and the warnings, and can cancel.
  void post(const Fields& parameters, std::string_view text, const Input& rows, Output& output,
            QueryMonitor& monitor);

 private:
  ServerAddress address_;
  std::shared_ptr<void> handle_;
};

}  // namespace tallystick
