#include "base/digest.h"

#include "base/fill.h"

INLINE uint64_t mix(uint64_t a, uint64_t b)
{
    unsigned __int128 wide = (unsigned __int128)a * b;
    return (uint64_t)wide ^ (uint64_t)(wide >> 64);
}

static uint64_t digest_piece(const uint8_t *data, size_t bytes, uint64_t seed)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t a = seed + 1, b = seed + 2, c = seed + 3, d = seed + bytes;
    for (; bytes >= 64; data += 64, bytes -= 64) {
        const loose_word *words = (const void *)data;
        a += mix(words[0] ^ odd, words[1] ^ a ^ ~odd);
        b += mix(words[2] ^ odd, words[3] ^ b ^ ~odd);
        c += mix(words[4] ^ odd, words[5] ^ c ^ ~odd);
        d += mix(words[6] ^ odd, words[7] ^ d ^ ~odd);
    }
    uint64_t result = hash_combine(hash_combine(hash_combine(hash_combine(seed, a), b), c), d);
    while (bytes--)
        result = hash_combine(result, *data++);
    return result;
}

uint64_t digest(const void *data, size_t bytes, uint64_t seed)
{
    for (size_t at = 0; at < bytes; at += DIGEST_PIECE)
        seed = digest_piece((const uint8_t *)data + at, smaller(bytes - at, DIGEST_PIECE), seed);
    return seed;
}
