
typedef struct {
uint key ;
uint value ;
} slot_t ;
typedef struct {
uint inserted , replaced , erased , overflowed , longest_probe ;
} stats_t ;
uint hash ( uint key )
{
key ^= key >> 16 ;
key *= 0x85EBCA6Bu ;
key ^= key >> 13 ;
key *= 0xC2B2AE35u ;
return key ^ ( key >> 16 ) ;
}
uint probe ( uint key , uint attempt , uint mask )
{
return ( hash ( key ) + attempt * ( attempt + 1 ) / 2 ) & mask ;
}
int find_slot ( global const slot_t * table , uint mask , uint key )
{
for ( uint attempt = 0 ; attempt < 128 ; attempt ++ ) {
const uint i = probe ( key , attempt , mask ) ;
const uint seen = table [ i ] . key ;
if ( seen == key )
return i ;
if ( seen == 0xFFFFFFFFu )
break ;
}
return - 1 ;
}
void put ( global slot_t * table , uint mask , uint key , uint value , global stats_t * stats )
{
for ( uint attempt = 0 ; attempt < 128 ; attempt ++ ) {
global slot_t * slot = table + probe ( key , attempt , mask ) ;
const uint seen = atomic_cmpxchg ( & slot -> key , 0xFFFFFFFFu , key ) ;
if ( seen != 0xFFFFFFFFu && seen != key )
continue ;
slot -> value = value ;
__asm__ volatile ( "" :: : "memory" ) ;
atomic_inc ( seen == 0xFFFFFFFFu ? & stats -> inserted : & stats -> replaced ) ;
atomic_max ( & stats -> longest_probe , attempt ) ;
return ;
}
atomic_inc ( & stats -> overflowed ) ;
}
kernel void clear ( global slot_t * table )
{
table [ get_global_id ( 0 ) ] . key = 0xFFFFFFFFu ;
table [ get_global_id ( 0 ) ] . value = 0 ;
}
kernel void insert ( global slot_t * table , uint mask , global const uint2 * pairs , uint n , global stats_t * stats )
{
for ( uint i = get_global_id ( 0 ) ; i < n ; i += get_global_size ( 0 ) )
put ( table , mask , pairs [ i ] . x , pairs [ i ] . y , stats ) ;
}
kernel void lookup ( global const slot_t * table , uint mask , global const uint * keys , uint n , uint missing ,
global uint * values )
{
for ( uint i = get_global_id ( 0 ) ; i < n ; i += get_global_size ( 0 ) ) {
const int slot = find_slot ( table , mask , keys [ i ] ) ;
values [ i ] = slot < 0 ? missing : table [ slot ] . value ;
}
}
kernel void erase ( global slot_t * table , uint mask , global const uint * keys , uint n , global stats_t * stats )
{
for ( uint i = get_global_id ( 0 ) ; i < n ; i += get_global_size ( 0 ) ) {
const int slot = find_slot ( table , mask , keys [ i ] ) ;
if ( slot >= 0 && atomic_cmpxchg ( & table [ slot ] . key , keys [ i ] , 0xFFFFFFFEu ) == keys [ i ] )
atomic_inc ( & stats -> erased ) ;
}
}
kernel void rehash ( global const slot_t * old_table , global slot_t * table , uint mask , global stats_t * stats )
{
const uint key = old_table [ get_global_id ( 0 ) ] . key ;
if ( key != 0xFFFFFFFFu && key != 0xFFFFFFFEu )
put ( table , mask , key , old_table [ get_global_id ( 0 ) ] . value , stats ) ;
}
