#include "io/authorities.h"

#include <curl/curl.h>
#include <unistd.h>

namespace tallystick {

const char* authorities_or(const std::string& given) {
  if (!given.empty()) return given.c_str();
  // The library's own file lies in the toolchain, which a package goes without.
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return curl_version_info(CURLVERSION_NOW)->cainfo;
}

}  // namespace tallystick
